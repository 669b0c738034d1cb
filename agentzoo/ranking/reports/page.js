const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const COLOURS = ["#1f77d0", "#e8710a", "#1a9e6e", "#d1459b", "#8a63d2", "#b89500", "#d6372f", "#17a5b8"];

function showTrack() {
  const sections = all("section");
  const chosen = sections.find((section) => `#${section.id}` === location.hash) ?? sections[0];
  for (const section of sections) section.hidden = section !== chosen;
  for (const link of all("nav a")) link.ariaCurrent = link.hash === `#${chosen.id}` ? "page" : null;
}
addEventListener("hashchange", () => { showTrack(); scrollTo(0, 0); });
showTrack();

for (const heading of all(".sortable th")) {
  heading.addEventListener("click", () => {
    const table = heading.closest("table"), body = table.tBodies[0];
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of all("th", table)) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    body.append(...[...body.rows].sort((first, second) => {
      const [a, b] = [first, second].map((row) => row.cells[heading.cellIndex]);
      // A cell with no number comes last in either direction.
      const missing = ("key" in b.dataset) - ("key" in a.dataset);
      return missing || sign * (a.dataset.key - b.dataset.key || a.textContent.localeCompare(b.textContent));
    }));
  });
}

for (const button of all("[data-command]")) {
  button.addEventListener("click", () => {
    const settings = Object.entries(JSON.parse(button.dataset.settings));
    document.getElementById("command").textContent = button.dataset.command;
    document.getElementById("settings").textContent =
      settings.map(([name, value]) => `${name}: ${JSON.stringify(value)}`).join("\n") || "None.";
    document.querySelector("dialog").showModal();
  });
}

for (const section of all("section")) {
  const colours = new Map();
  for (const label of all(".legend label", section)) {
    const box = label.querySelector("input"), place = label.dataset.place;
    const paint = () => {
      colours.delete(place);
      const taken = [...colours.values()];
      const colour = COLOURS.find((c) => !taken.includes(c)) ?? COLOURS[place % COLOURS.length];
      if (box.checked) colours.set(place, colour);
      for (const element of all(`[data-place="${place}"]`, section)) {
        element.style.setProperty("--colour", colour);
        element.classList.toggle("off", !box.checked);
      }
    };
    box.addEventListener("change", paint);
    paint();
  }
}
