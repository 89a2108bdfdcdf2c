// The page reads whole without this. It adds the filters and the Copy buttons, and never writes HTML.
"use strict";
document.documentElement.classList.add("js");

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const FIRST_ROWS = { worse: 25, wrong: 10, fixed: 5, right: 3 };
const MORE_ROWS = 200;

function setUpFilters() {
  const filters = document.getElementById("filters");
  if (!filters) return;
  const controls = all("input, select", filters);
  const groups = all(".group").map((card) => ({
    card,
    rows: all(".rows > *", card),
    further: card.querySelector(".further"),
    matches: [],
    shown: 0,
  }));
  const total = groups.reduce((sum, group) => sum + group.rows.length, 0);
  const folded = (text) => text.normalize().toLowerCase();
  const texts = new Map();

  // Only the run's own text is searched, and not the page's words around it.
  function textOf(row) {
    if (!texts.has(row)) {
      texts.set(row, folded(all(".text, .id", row).map((part) => part.textContent).join("\n")));
    }
    return texts.get(row);
  }

  function showMore(group, count) {
    const rows = group.matches.slice(group.shown, group.shown + count);
    rows.forEach((row) => row.classList.add("shown"));
    group.shown += rows.length;
    const left = group.matches.length - group.shown;
    const some = left > MORE_ROWS ? `${MORE_ROWS} of ` : "";
    group.further.hidden = !left;
    group.further.textContent = `Show ${some}the other ${left.toLocaleString("en")}`;
    return rows;
  }

  function filter() {
    const chosen = Object.fromEntries(controls.map((control) => [control.id, control.value]));
    const { outcome, label, answer } = chosen;
    const words = folded(chosen.words).split(/\s+/).filter(Boolean);
    const active = Boolean(words.length || outcome || label || answer);
    let found = 0;
    for (const group of groups) {
      group.matches.slice(0, group.shown).forEach((row) => row.classList.remove("shown"));
      group.matches = group.rows.filter(
        (row) =>
          (!outcome || outcome === group.card.id || outcome in row.dataset) &&
          (!label || row.dataset.label === label) &&
          (!answer || row.dataset.answers.split(" ").includes(answer)) &&
          words.every((word) => textOf(row).includes(word)),
      );
      group.shown = 0;
      showMore(group, active ? MORE_ROWS : FIRST_ROWS[group.card.id]);
      group.card.classList.toggle("empty", active && !group.matches.length);
      found += group.matches.length;
    }
    document.getElementById("matches").textContent = active
      ? `${found.toLocaleString("en")} of ${total.toLocaleString("en")} examples match.`
      : "";
  }

  function choose(values) {
    controls.forEach((control) => (control.value = values[control.id] ?? ""));
    filter();
  }

  filters.addEventListener("input", filter);
  for (const group of groups) {
    group.further.addEventListener("click", () => {
      showMore(group, MORE_ROWS)[0].querySelector("summary").focus();
    });
    // A link to a group must find it, even if a filter has hidden it.
    for (const link of all(`a[href="#${group.card.id}"]`)) {
      link.addEventListener("click", () => choose({}));
    }
  }
  for (const link of all("a[data-answer]")) {
    link.addEventListener("click", () => choose(link.dataset));
  }
  filter();
}

// It copies the download's bytes, since the text on the page shows control codes as escapes.
async function copy(button) {
  const encoded = button.nextElementSibling.getAttribute("href").split(",")[1];
  const bytes = Uint8Array.from(atob(encoded), (character) => character.charCodeAt(0));
  const text = new TextDecoder("utf-8", { ignoreBOM: !("marked" in button.dataset) }).decode(bytes);
  try {
    await navigator.clipboard.writeText(text);
    button.textContent = "Copied";
  } catch {
    // A page that is served over plain http has no navigator.clipboard.
    const fill = (event) => {
      event.clipboardData.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", fill);
    button.textContent = document.execCommand("copy") ? "Copied" : "Not allowed";
    document.removeEventListener("copy", fill);
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

// For browsers whose style sheets cannot unfold a <details> in print.
function unfoldForPrint() {
  const closed = all("details:not([open])");
  closed.forEach((details) => (details.open = true));
  const refold = () => closed.forEach((details) => (details.open = false));
  addEventListener("afterprint", refold, { once: true });
}

addEventListener("beforeprint", unfoldForPrint);
addEventListener("DOMContentLoaded", () => {
  setUpFilters();
  all(".copy").forEach((button) => button.addEventListener("click", () => copy(button)));
});
