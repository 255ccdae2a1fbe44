// Behaviour that pages ask for with data attributes. The CSP allows no inline script.
"use strict";

document.cookie = `errata_zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}; path=/; max-age=31536000; samesite=lax`;

// data-copy="text" on a button.
document.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-copy]");
  if (!button) return;
  await navigator.clipboard.writeText(button.dataset.copy);
  button.classList.add("er-copied");
  setTimeout(() => button.classList.remove("er-copied"), 1200);
});

// data-confirm="question" on a form or its button.
document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// Unfold listens to every file field, and fails on one that is not its own widget.
document.addEventListener("change", (event) => event.target.type === "file" && event.stopPropagation(), true);

// data-submit on a field sends its form; data-select-all="name" on a checkbox ticks the others.
document.addEventListener("change", ({ target }) => {
  if ("submit" in target.dataset) target.form.requestSubmit();
  if (!target.dataset.selectAll) return;
  for (const box of document.getElementsByName(target.dataset.selectAll)) box.checked = target.checked;
});

// A click outside an open menu closes it. So does Escape, which hands the focus back to the menu's button.
document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll(".er-menu[open]")) menu.open = menu.contains(target);
});
document.addEventListener("keydown", ({ key }) => {
  if (key !== "Escape") return;
  for (const menu of document.querySelectorAll(".er-menu[open]")) {
    menu.open = false;
    menu.querySelector("summary").focus();
  }
});

// "/" goes to the search box. Unfold's menus are plain elements, so the keyboard needs help to open them.
const MENUS = "div[x-on\\:click], span[x-on\\:click], a[x-on\\:click]:not([href])";
document.addEventListener("DOMContentLoaded", () => {
  for (const menu of document.querySelectorAll(MENUS)) menu.tabIndex = 0;
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches(MENUS)) event.target.click();
  // In a Russian layout, the same key types a full stop.
  const slash = event.key === "/" || (event.code === "Slash" && event.key === ".");
  if (!slash || event.target.matches("input, textarea, select")) return;
  event.preventDefault();
  document.querySelector("#content input[type=search]")?.focus();
});

// A part of the page that refreshes itself must not swallow a click in progress, or drop the keyboard's place.
const purpose = (control) => control.getAttribute("href") ?? control.getAttribute("value");
document.addEventListener("htmx:beforeSwap", ({ target, detail }) => {
  if (target.querySelector(":active")) detail.shouldSwap = false;
  const focused = detail.shouldSwap && target.contains(document.activeElement) && purpose(document.activeElement);
  if (!focused) return;
  const controls = () => [...document.querySelectorAll("main :is(a, button)")];
  const refocus = () => controls().find((control) => purpose(control) === focused)?.focus({ preventScroll: true });
  document.addEventListener("htmx:afterSwap", refocus, { once: true });
});

// Dragging over a chart with data-zoom opens that stretch of time.
document.addEventListener("pointerdown", (down) => {
  const plot = down.target.closest("[data-zoom]");
  if (!plot || down.button !== 0) return;
  const bars = [...plot.querySelectorAll("[data-since]")];
  const { left, width } = plot.getBoundingClientRect();
  const barAt = ({ clientX }) => Math.min(Math.max(Math.floor(((clientX - left) / width) * bars.length), 0), bars.length - 1);
  const covered = (event) => bars.slice(Math.min(barAt(down), barAt(event)), Math.max(barAt(down), barAt(event)) + 1);
  const highlight = (chosen) => bars.forEach((bar) => bar.classList.toggle("er-chosen", chosen.includes(bar)));
  const drag = new AbortController();
  const on = (type, listener) => document.addEventListener(type, listener, { signal: drag.signal });
  on("pointermove", (event) => highlight(covered(event)));
  on("pointercancel", () => (drag.abort(), highlight([])));
  on("pointerup", (event) => {
    drag.abort();
    const chosen = covered(event);
    const address = new URL(plot.dataset.zoom, location.href);
    address.searchParams.set("since", chosen[0].dataset.since);
    address.searchParams.set("until", chosen.at(-1).dataset.until);
    location.assign(address);
  });
});
