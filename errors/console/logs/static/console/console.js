// The log list: the selection's button, and a live refresh that waits for the reader.
"use strict";

const ticked = () => document.querySelectorAll("input[name=log_ids]:checked").length;

function showSelection() {
  const button = document.querySelector("[data-needs-selection]");
  if (!button) return;
  button.disabled = !ticked();
  button.querySelector("[data-selected-count]").textContent = ticked() || "";
}
// On the window, so that it runs after "select all" has ticked the boxes.
window.addEventListener("change", showSelection);
window.addEventListener("pageshow", showSelection);

function isInUse(results) {
  const selection = getSelection();
  const selectsText = !selection.isCollapsed && results.contains(selection.anchorNode);
  return document.hidden || ticked() || selectsText || results.querySelector(":focus-visible, :active, details[open]");
}
// Checked again when the answer comes, since a box may have been ticked meanwhile.
document.addEventListener("htmx:beforeRequest", (event) => {
  if (event.target.id === "results" && isInUse(event.target)) event.preventDefault();
});
document.addEventListener("htmx:beforeSwap", ({ target, detail }) => {
  if (target.id === "results" && isInUse(target)) detail.shouldSwap = false;
});
document.addEventListener("visibilitychange", () => {
  const results = document.querySelector("#results[hx-get]");
  if (results) htmx.trigger(results, "refresh");
});
