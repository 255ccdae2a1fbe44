// Figures that have stopped refreshing must not pass for current ones.
"use strict";

for (const failure of ["htmx:sendError", "htmx:responseError", "htmx:timeout"]) {
  document.addEventListener(failure, () => (document.getElementById("stale").hidden = false));
}

// Once the session has ended, the answer is the sign-in page.
document.addEventListener("htmx:beforeSwap", (event) => {
  if (new URL(event.detail.xhr.responseURL).pathname === location.pathname) return;
  event.preventDefault();
  location.reload();
});
