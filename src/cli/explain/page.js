// A click on a source line, a row or the plot marks everything that came from that line.
for (const section of document.querySelectorAll("section")) {
  const choose = (row) => {
    for (const other of section.querySelectorAll(".chosen")) other.classList.remove("chosen");
    const same = `[data-line="${row.dataset.line}"]`;
    for (const other of [row, ...section.querySelectorAll(same)]) other.classList.add("chosen");
    for (const table of section.querySelectorAll("table")) {
      (table.contains(row) ? row : table.querySelector(same))?.scrollIntoView({ block: "nearest" });
    }
  };
  section.addEventListener("click", (event) => {
    const plot = event.target.closest("svg")?.getBoundingClientRect();
    const rows = section.querySelector(".code tbody").rows;
    const row = plot
      ? rows[Math.floor(((event.clientX - plot.left) / plot.width) * rows.length)]
      : event.target.closest("[data-line]");
    if (row) choose(row);
  });
}
