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

// Shows one of the banners in web/banners.html, in place of any other.
function showBanner(name) {
  const banners = document.getElementById("banners");
  const shown = banners?.querySelector(`#${name}`);
  if (shown || !banners) return shown;
  banners.replaceChildren(document.getElementById("banner-texts").content.getElementById(name).cloneNode(true));
  return banners.firstElementChild;
}

// A part that polls (hx-trigger="every ...") turns grey, with a banner, until it is answered again.
htmx.config.timeout = 15000;
const isLive = (element) => element.matches("[hx-trigger*=every]");
const isSignIn = ({ responseURL }) => responseURL && new URL(responseURL).pathname.endsWith("/admin/login/");
let updatedAt = new Date();
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (isSignIn(detail.xhr)) detail.shouldSwap = false;
});
for (const type of ["htmx:beforeOnLoad", "htmx:sendError", "htmx:timeout"]) {
  document.addEventListener(type, ({ target, detail: { xhr } }) => {
    if (!isLive(target)) return;
    const trouble = isSignIn(xhr) ? "signed-out" : { 200: "", 403: "withdrawn", 404: "withdrawn" }[xhr.status] ?? "stale";
    target.classList.toggle("er-stale", Boolean(trouble));
    if (trouble) return showBanner(trouble)?.querySelector("time")?.replaceChildren(updatedAt.toLocaleTimeString("en-GB"));
    updatedAt = new Date();
    document.querySelector("#banners > [role=alert]")?.remove();
  });
}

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
