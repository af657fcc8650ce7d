// Draws a profile's timeline. It goes on a canvas, since it may have 100,000 spans.
{
  const canvas = document.getElementById("spans");
  const tip = document.getElementById("span");
  const memory = document.getElementById("chart");
  const { start, end, activities, rows } = JSON.parse(canvas.dataset.timeline);
  const [AXIS, HEADING, ROW] = [22, 20, 24];
  // The narrowest view, in nanoseconds.
  const NARROWEST = 200;
  const whole = Math.max(end - start, NARROWEST);
  const view = { from: start, length: whole };

  // A heading goes above the first row of the host, and of each device.
  let height = AXIS;
  const lanes = rows.map(([group, name, spans], at) => {
    const heading = rows[at - 1]?.[0] === group ? null : group;
    height += ROW + (heading === null ? 0 : HEADING);
    return { heading, name, spans, top: height - ROW };
  });
  canvas.style.height = `${height}px`;

  // The margins are those of the memory chart, so that both have the same axis.
  const [chartLeft, chartRight, chartStart, chartEnd] = JSON.parse(memory.dataset.axis);
  const scale = () => canvas.clientWidth / memory.viewBox.baseVal.width;
  const left = () => chartLeft * scale();
  const width = () => (chartRight - chartLeft) * scale();
  const xOf = (time) => left() + ((time - view.from) / view.length) * width();
  const timeAt = (x) => view.from + ((x - left()) / width()) * view.length;
  const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

  // With enough digits to tell apart times that differ by `step`.
  function timeText(time, step = time / 100) {
    const size = Math.abs(time);
    const [unit, name] = size >= 1e9 ? [1e9, "s"] : size >= 1e6 ? [1e6, "ms"] : [1e3, "µs"];
    const decimals = clamp(Math.ceil(Math.log10(unit / Math.max(step, 1))), 0, 9);
    return time ? `${(time / unit).toFixed(decimals)} ${name}` : "0";
  }

  // The index of the first span that ends at `time` or later.
  function firstFrom(spans, time) {
    let [low, high] = [0, spans.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (spans[middle][0] + spans[middle][1] < time) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  function write(pen, text, colour, x, y, room) {
    pen.save();
    pen.beginPath();
    pen.rect(x, y - ROW / 2, room, ROW);
    pen.clip();
    pen.fillStyle = colour;
    pen.fillText(text, x, y);
    pen.restore();
  }

  function drawAxis(pen, colour) {
    const least = view.length / clamp(width() / 110, 1, 8);
    const decade = 10 ** Math.floor(Math.log10(least));
    const step = [1, 2, 5, 10].map((factor) => decade * factor).find((it) => it >= least);
    for (let at = Math.ceil(view.from / step); at * step <= view.from + view.length; at++) {
      const [x, text] = [xOf(at * step), timeText(at * step, step)];
      const half = pen.measureText(text).width / 2;
      pen.fillStyle = colour("--rule");
      pen.fillRect(x, AXIS - 4, 1, height);
      write(pen, text, colour("--faint"), Math.min(x, canvas.clientWidth - half) - half, 9, 200);
    }
  }

  function drawSpans(pen, { spans, top }, fills) {
    const right = left() + width();
    for (let at = firstFrom(spans, view.from); at < spans.length; ) {
      const [begin, length, activity] = spans[at];
      const x = Math.max(xOf(begin), left());
      if (x > right) break;
      const size = Math.max(Math.min(xOf(begin + length), right) - x, 1);
      const [name, band] = activities[activity];
      pen.fillStyle = fills[band];
      pen.fillRect(x, top + 2, size > 3 ? size - 1 : size, ROW - 4);
      const isDark = band === 0 || band === 2 || band === 3;
      if (size > 24) write(pen, name, isDark ? "#fff" : "#000", x + 4, top + ROW / 2, size - 8);
      // Spans that end under the pixels just drawn would not show.
      at = Math.max(at + 1, firstFrom(spans, timeAt(x + size)));
    }
  }

  function draw() {
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "12px system-ui, sans-serif";
    pen.textBaseline = "middle";
    const style = getComputedStyle(canvas);
    const colour = (name) => style.getPropertyValue(name);
    const fills = {};
    for (const key of document.querySelectorAll("#controls [data-band]")) {
      fills[key.dataset.band] = getComputedStyle(key).getPropertyValue("--band");
    }
    drawAxis(pen, colour);
    for (const lane of lanes) {
      if (lane.heading !== null) {
        write(pen, lane.heading, colour("--ink"), 0, lane.top - HEADING / 2, canvas.clientWidth);
      }
      write(pen, lane.name, colour("--faint"), 0, lane.top + ROW / 2, left() - 2);
      drawSpans(pen, lane, fills);
    }
    const step = view.length / 100;
    const [from, to] = [view.from, view.from + view.length];
    document.getElementById("shown").value = `${timeText(from, step)} to ${timeText(to, step)}`;
    markOnChart(from, to);
  }

  function markOnChart(from, to) {
    const share = (time) => clamp((time - chartStart) / Math.max(chartEnd - chartStart, 1), 0, 1);
    const [x1, x2] = [from, to].map((time) => chartLeft + share(time) * (chartRight - chartLeft));
    const mark = document.getElementById("zoomed");
    mark.setAttribute("x", x1);
    mark.setAttribute("width", view.length < whole ? Math.max(x2 - x1, 1.5) : 0);
  }

  function show(from, length) {
    view.length = length;
    view.from = clamp(from, start, start + whole - length);
    tip.hidden = true;
    draw();
  }

  // The time at `x` stays where it is.
  function zoom(factor, x = left() + width() / 2) {
    const length = clamp(view.length / factor, NARROWEST, whole);
    show(timeAt(x) - ((timeAt(x) - view.from) * length) / view.length, length);
  }

  const move = (pixels) => show(view.from + (pixels / width()) * view.length, view.length);

  function describe(x, y) {
    const lane = lanes.find(({ top }) => top <= y && y < top + ROW);
    const reach = (3 / width()) * view.length;
    const time = timeAt(x);
    const next = lane ? firstFrom(lane.spans, time) : 0;
    const distance = ([begin, length]) => Math.max(begin - time, time - begin - length, 0);
    const near = lane?.spans.slice(Math.max(next - 1, 0), next + 1) ?? [];
    const [span] = near.filter((it) => distance(it) <= reach).sort((a, b) => distance(a) - distance(b));
    tip.hidden = !span;
    if (!span) return;
    const [begin, length, activity, bytes] = span;
    const [name, band, sites] = activities[activity];
    const figures = [`${timeText(length)} at ${timeText(begin, length)}`, `on ${lane.name}`];
    if (bytes && length) {
      const [factor, unit] = bytes < length ? [1000, "MB/s"] : [1, "GB/s"];
      const bandwidth = ((factor * bytes) / length).toFixed(2);
      figures.push(`${bytes.toLocaleString("en")} bytes, ${bandwidth} ${unit}`);
    }
    tip.replaceChildren(line(name, band), line(figures.join(", ")), ...sites.map((it) => line(it)));
    tip.style.left = "0";
    tip.style.left = `${clamp(x + 12, 0, canvas.clientWidth - tip.offsetWidth)}px`;
    tip.style.top = `${lane.top + ROW + 2}px`;
  }

  let draggedFrom = null;
  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    draggedFrom = event.offsetX;
    describe(event.offsetX, event.offsetY);
  });
  canvas.addEventListener("lostpointercapture", () => (draggedFrom = null));
  canvas.addEventListener("pointermove", (event) => {
    if (draggedFrom === null) return describe(event.offsetX, event.offsetY);
    move(draggedFrom - event.offsetX);
    draggedFrom = event.offsetX;
  });
  canvas.addEventListener("pointerleave", () => (tip.hidden = true));
  canvas.addEventListener("dblclick", (event) => zoom(4, event.offsetX));
  canvas.addEventListener(
    "wheel",
    (event) => {
      const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
      const isSideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
      // With all of the run in view, the wheel scrolls the page on.
      if (!isSideways && event.deltaY > 0 && view.length === whole) return;
      event.preventDefault();
      if (isSideways) move(event.deltaX * pixels);
      else zoom(2 ** ((-event.deltaY * pixels) / 200), event.offsetX);
    },
    { passive: false },
  );
  const keys = {
    "+": () => zoom(2),
    "=": () => zoom(2),
    "-": () => zoom(1 / 2),
    ArrowLeft: () => move(-width() / 5),
    ArrowRight: () => move(width() / 5),
  };
  document.getElementById("timeline").addEventListener("keydown", (event) => {
    if (!Object.hasOwn(keys, event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
  });
  document.getElementById("zoom-in").addEventListener("click", keys["+"]);
  document.getElementById("zoom-out").addEventListener("click", keys["-"]);
  document.getElementById("zoom-all").addEventListener("click", () => show(start, whole));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  addEventListener("resize", draw);
  draw();
}
