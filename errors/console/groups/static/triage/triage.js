// Enter in a field would press the form's first button, which resolves the groups.
"use strict";

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches(".er-menu input, [name=ids], [data-select-all]")) {
    event.preventDefault();
    if (event.target.matches(".er-menu input")) event.target.nextElementSibling.click();
  }
});
