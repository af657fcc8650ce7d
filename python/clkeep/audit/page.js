// The memory chart is whole without this. It adds readings under the pointer, and picks out a row's band.
const chart = document.getElementById("chart");
const reading = document.getElementById("reading");
const names = JSON.parse(chart.dataset.names);
const readings = JSON.parse(chart.dataset.readings);

function line(text, band) {
  const row = document.createElement("div");
  if (band !== undefined) {
    row.dataset.band = band;
    row.appendChild(document.createElement("i")).className = "swatch";
  }
  row.append(text);
  return row;
}

chart.addEventListener("pointermove", (event) => {
  const box = chart.getBoundingClientRect();
  const offset = event.clientX - box.left;
  const wanted = (offset / box.width) * chart.viewBox.baseVal.width;
  const [x, time, reserved, sizes] = readings.find(([at]) => at >= wanted) ?? readings.at(-1);
  const bands = sizes.map((size, band) => line(`${names[band]}: ${size}`, band));
  reading.replaceChildren(line(`${time}: ${reserved} from the driver`), ...bands.reverse());
  reading.hidden = false;
  const left = offset > box.width / 2 ? offset - reading.offsetWidth - 12 : offset + 12;
  reading.style.left = `${left}px`;
  document.getElementById("cursor").setAttribute("transform", `translate(${x})`);
});
chart.addEventListener("pointerleave", () => (reading.hidden = true));

function pickOut(band) {
  for (const shape of chart.querySelectorAll("polygon")) {
    shape.classList.toggle("dimmed", band !== undefined && shape.dataset.band !== band);
  }
}

for (const row of document.querySelectorAll("#sites tr[data-band]")) {
  row.addEventListener("pointerenter", () => pickOut(row.dataset.band));
  row.addEventListener("pointerleave", () => pickOut());
}
