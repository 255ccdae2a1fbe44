// A click outside an open menu, or Escape, closes it.
"use strict";

const closeMenus = (spared) => {
  for (const menu of document.querySelectorAll(".er-menu[open]")) if (menu !== spared) menu.open = false;
};
document.addEventListener("click", ({ target }) => closeMenus(target.closest(".er-menu")));
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") closeMenus();
  // Enter would press the form's first button, which resolves the groups.
  if (event.key === "Enter" && event.target.matches("[name=until], [name=ids], [data-select-all]")) {
    event.preventDefault();
    if (event.target.name === "until") event.target.nextElementSibling.click();
  }
});
