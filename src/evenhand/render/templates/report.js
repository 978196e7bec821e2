// Everything here is an extra: the page reads in full without it.
for (const slider of document.querySelectorAll(".slider")) {
  const input = slider.querySelector("input");
  const live = [...slider.querySelectorAll("[data-steps]")].map((element) => [
    element,
    JSON.parse(element.dataset.steps),
  ]);
  input.hidden = false;
  input.addEventListener("input", () => {
    for (const [element, steps] of live) {
      for (const [name, values] of Object.entries(steps)) {
        if (name === "text") element.textContent = values[input.value];
        else element.setAttribute(name, values[input.value]);
      }
    }
  });
}

const wordsOf = (text) =>
  text.toLowerCase().replaceAll("−", "-").match(/-?\d[\d.,]*|[\p{L}\p{M}]+/gu) ?? [];

for (const filter of document.querySelectorAll(".filter")) {
  const input = filter.querySelector("input");
  const rows = [...filter.parentElement.querySelectorAll("tbody tr")].map((row) => [
    row,
    [...row.cells].flatMap((cell) => wordsOf(cell.textContent)),
  ]);
  const apply = () => {
    const wanted = wordsOf(input.value);
    for (const [row, words] of rows) {
      row.hidden = !wanted.every((start) => words.some((word) => word.startsWith(start)));
    }
    const shown = rows.filter(([row]) => !row.hidden).length;
    filter.lastElementChild.textContent = wanted.length ? `${shown} of ${rows.length} rows` : "";
  };
  filter.hidden = false;
  input.addEventListener("input", apply);
  // Going back may restore the box's text, or clear it, without an input event.
  addEventListener("pageshow", () => setTimeout(apply));
}

for (const table of document.querySelectorAll("table.grid:not(.rates)")) {
  const body = table.tBodies[0];
  if (body.rows.length < 5) continue;
  for (const heading of table.tHead.rows[0].cells) {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    heading.append(button);
    button.addEventListener("click", () => {
      const sign = heading.ariaSort === "ascending" ? -1 : 1;
      for (const other of heading.parentElement.cells) other.ariaSort = null;
      heading.ariaSort = sign > 0 ? "ascending" : "descending";
      const text = (row) => row.cells[heading.cellIndex].textContent;
      const number = (row) => parseFloat(text(row).replaceAll("−", "-").replace(/[,<>×]/g, ""));
      const order = heading.classList.contains("n")
        ? (a, b) => isNaN(number(a)) - isNaN(number(b)) || sign * (number(a) - number(b)) || 0
        : (a, b) => sign * text(a).localeCompare(text(b), "en", { numeric: true });
      body.append(...[...body.rows].sort(order));
    });
  }
}
