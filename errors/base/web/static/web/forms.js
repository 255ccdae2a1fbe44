// What every form that posts does: it acts once, shows its refusal, and does not lose what was typed.
"use strict";

(() => {
  const DRAFT = "errata.draft";
  const REPEAT_MS = 1000;
  // Written by web/banners.html. The sign-in and outage pages have none.
  const page = () => document.getElementById("page-state")?.dataset ?? {};
  const forms = () => [...document.querySelectorAll("#content form[method=post]")];
  const fieldsOf = (form) =>
    [...form.elements].filter((field) => field.name && field.matches("textarea, select, input:not([type=hidden], [type=file])"));
  // Not `form.action`, which a button named "action" hides.
  const keyOf = (form) => `${new URL(form.getAttribute("action") ?? "", location.href).pathname} ${fieldsOf(form)[0]?.name}`;
  const isBox = (field) => field.matches("[type=checkbox], [type=radio]");
  const isSecret = (field) => field.matches("[type=password], [autocomplete=off]");
  const idOf = (field) => (isBox(field) ? `${field.name}=${field.value}` : field.name);

  function read(field) {
    if (field.options) return [...field.selectedOptions].map((option) => option.value);
    return isBox(field) ? field.checked : field.value;
  }

  function write(field, value) {
    if (field.options) for (const option of field.options) option.selected = value.includes(option.value);
    else field[isBox(field) ? "checked" : "value"] = value;
    for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true }));
  }

  // A hidden field with data-base names the state that the typing was made from, and is kept with it.
  const basesOf = (form) => [...form.querySelectorAll("[data-base]")];

  // Each field's value when it appeared. Null for one that came back unsaved.
  const original = new WeakMap();
  for (const type of ["DOMContentLoaded", "htmx:afterSwap", "formset:added"]) {
    document.addEventListener(type, () => {
      for (const field of forms().flatMap(fieldsOf)) if (!original.has(field)) original.set(field, JSON.stringify(read(field)));
    });
  }
  const isChanged = (field) => original.has(field) && original.get(field) !== JSON.stringify(read(field));
  const changed = (form) => fieldsOf(form).filter(isChanged);
  // Ticking a table's rows is not typing.
  const hasTyping = (form) => changed(form).some((field) => !(isBox(field) && field.closest("td, th")));

  // The draft stays in this tab, and only until the next page shows whether it is needed.
  function saveDraft(sent) {
    if (!page().person) return;
    const values = (form) => Object.fromEntries([...changed(form), ...basesOf(form)].filter((field) => !isSecret(field)).map((field) => [idOf(field), read(field)]));
    const typed = forms().filter((form) => changed(form).length).map((form) => [keyOf(form), values(form)]);
    const draft = { person: page().person, path: location.pathname, sent: sent && keyOf(sent), forms: Object.fromEntries(typed) };
    try {
      sessionStorage.setItem(DRAFT, JSON.stringify(draft));
    } catch {
      sessionStorage.removeItem(DRAFT); // Too large to keep, which must not stop the post.
    }
  }

  let isLeaving = false;
  window.addEventListener("beforeunload", (event) => {
    if (!isLeaving && forms().some(hasTyping)) event.preventDefault();
    isLeaving = false;
  });

  // The second click of a double click may land on the next page, and on another button.
  document.addEventListener("click", (event) => {
    if (event.detail > 1 && event.target.closest("button")?.type === "submit") event.preventDefault();
    if (!event.target.closest("[data-keep-typing]")) return;
    saveDraft();
    isLeaving = true;
  });

  // data-confirm="question" on a form or its button. A button with formaction and formnovalidate ignores its form's fields.
  let last = {};
  document.addEventListener("submit", (event) => {
    const { target: form, submitter } = event;
    const isRepeat = form === last.form && submitter === last.submitter && Date.now() - last.at < REPEAT_MS;
    const ignoresFields = submitter?.matches("[formaction][formnovalidate]");
    const losesTyping = forms().some((each) => (each !== form || ignoresFields) && hasTyping(each));
    const questions = [submitter?.dataset.confirm ?? form.dataset.confirm, losesTyping && page().losesTyping].filter(Boolean);
    if (isRepeat || (questions.length && !confirm(questions.join("\n\n")))) event.preventDefault();
  });
  // On the window, so that it runs after a page's own script has had its say.
  window.addEventListener("submit", ({ target: form, submitter, defaultPrevented }) => {
    if (defaultPrevented) return;
    isLeaving = true;
    if (!form.matches("[method=post]")) return;
    last = { form, submitter, at: Date.now() };
    saveDraft(form);
  });

  document.addEventListener("htmx:beforeSwap", ({ target, detail }) => {
    if (forms().some((form) => target.contains(form) && hasTyping(form))) detail.shouldSwap = false;
  });

  function show(element, focused) {
    for (let fold = element; (fold = fold.parentElement.closest("details")); ) fold.open = true;
    if (!focused) element.tabIndex = -1;
    (focused ?? element).focus({ preventScroll: true });
    element.scrollIntoView({ block: "center" });
  }

  function announce(name) {
    const banner = showBanner(name);
    document.addEventListener("input", () => banner?.remove(), { once: true });
  }

  // Gives the fields that were filled in.
  function restore(draft) {
    return forms().flatMap((form) => {
      const values = draft.forms[keyOf(form)] ?? {};
      const fields = fieldsOf(form).filter((field) => Object.hasOwn(values, idOf(field)));
      for (const base of basesOf(form)) base.value = values[base.name] ?? base.value;
      for (const field of fields) {
        original.set(field, null);
        if (!page().posted || field.value === "") write(field, values[idOf(field)]);
      }
      return fields;
    });
  }

  // A refused action comes back as a message at the top. "name: sentence" belongs at that field.
  function moveToForm(message, form) {
    const [, name, sentence] = message.textContent.trim().match(/^(?:(\w+): )?(.*)$/s);
    const named = fieldsOf(form).find((field) => field.name === name);
    const field = named ?? changed(form).find((each) => !isBox(each));
    if (!field) return show(message);
    const note = Object.assign(document.createElement("p"), { id: "refusal", className: "er-note er-bad er-refusal", role: "alert" });
    note.textContent = named ? sentence : message.textContent.trim();
    (field.closest(".er-field") ?? field.parentElement).append(note);
    message.closest("ul").children.length > 1 ? message.closest("li").remove() : message.closest("ul").remove();
    field.setAttribute("aria-describedby", note.id);
    if (named) field.ariaInvalid = "true";
    show(note, field);
  }

  document.addEventListener("DOMContentLoaded", () => {
    let draft = JSON.parse(sessionStorage.getItem(DRAFT));
    sessionStorage.removeItem(DRAFT);
    if (page().person && draft?.person !== page().person) draft = null;
    if (draft && (!page().person || document.getElementById("problem"))) {
      sessionStorage.setItem(DRAFT, JSON.stringify({ ...draft, interrupted: true }));
      draft = null;
    }

    const message = document.querySelector("li > .errornote");
    const wentBack = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
    const isUnsaved = page().posted || (draft?.path === location.pathname && (message || draft.interrupted || wentBack));
    const restored = draft && isUnsaved ? restore(draft) : [];

    const error = document.querySelector("form .errorlist") ?? (page().posted && document.querySelector("form .er-bad[role=alert]:not([hidden])"));
    const sent = draft && forms().find((form) => keyOf(form) === draft.sent);
    if (error) {
      show(error, error.matches(".errorlist") ? error.parentElement.querySelector("input:not([type=hidden]), select, textarea") : null);
      announce("refused");
    } else if (message) {
      sent ? moveToForm(message, sent) : show(message);
    } else if (restored.length && !page().posted) {
      show(restored[0], restored[0]);
      announce("restored");
    }
  });
})();
