"use strict";
// Tracks of nested boxes on a canvas. Drawing costs by the pixel and not by the span, so a million
// spans are as quick as a thousand.

const COLOURS = {
  stage: "#9db8d9",
  job: "#9db8d9",
  phase: "#c9d3de",
  header: "#8fd0b2",
  template: "#f4b678",
  function: "#c7aee6",
  pass: "#ecd675",
  overhead: "#eda3a3",
  rest: "#eda3a3",
};
const OTHER_COLOUR = "#dfe3e8";
const DIMMED_COLOUR = "rgba(140, 150, 160, 0.25)";
const ROW_HEIGHT = 18;
const AXIS_HEIGHT = 22;

function formatTime(nanoseconds, digits = 3) {
  const [unit, size] = [["s", 1e9], ["ms", 1e6], ["µs", 1e3], ["ns", 1]].find(
    ([, size]) => nanoseconds >= size || size === 1,
  );
  const value = nanoseconds / size;
  return `${value >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits))} ${unit}`;
}

// Each name gets the next hue, a golden angle on.
const regionHues = new Map();
function regionColour(name) {
  if (!regionHues.has(name)) regionHues.set(name, (210 + 137.5 * regionHues.size) % 360);
  return `hsl(${regionHues.get(name)} 60% 73%)`;
}

// Clears the canvas. The pen measures in CSS pixels.
function penOf(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return pen;
}

function drawAxis(pen, from, span, width) {
  const rough = (span / width) * 100;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => power * factor >= rough);
  for (let tick = Math.ceil(from / step); tick * step < from + span; ++tick) {
    const x = ((tick * step - from) / span) * width;
    pen.fillRect(x, 4, 1, AXIS_HEIGHT - 4);
    const label = tick === 0 ? "0" : formatTime(tick * step, 12);
    if (x + 4 + pen.measureText(label).width <= width) pen.fillText(label, x + 4, AXIS_HEIGHT / 2);
  }
}

// The boxes of one depth, in order.
class Row {
  constructor(numbers) {
    this.numbers = numbers;
    this.ends = new Float64Array(numbers.length / 4);
    for (let i = 0, time = 0; i < this.ends.length; ++i) {
      this.ends[i] = time += numbers[4 * i] + numbers[4 * i + 1];
    }
  }

  box(i) {
    const length = this.numbers[4 * i + 1];
    const [self, subject] = [this.numbers[4 * i + 2], this.numbers[4 * i + 3]];
    return { start: this.ends[i] - length, end: this.ends[i], self, subject };
  }

  firstEndingAfter(time, low = 0) {
    for (let high = this.ends.length; low < high; ) {
      const middle = (low + high) >> 1;
      if (this.ends[middle] > time) high = middle;
      else low = middle + 1;
    }
    return low;
  }
}

class Chart {
  constructor(tracks, subjects) {
    this.subjects = subjects;
    this.colours = subjects.map(([name, kind]) =>
      kind === "region" ? regionColour(name) : (COLOURS[kind.split(",")[0]] ?? OTHER_COLOUR),
    );
    // A line of the picture is a track's name or a row.
    this.lines = tracks.flatMap((track) => [track.name, ...track.rows.map((row) => new Row(row))]);
    this.length = this.lines.reduce((end, line) => Math.max(end, line.ends?.at(-1) ?? 0), 1);
    this.scroll = 0;
    this.show(0, this.length);
  }

  get height() {
    return AXIS_HEIGHT + this.lines.length * ROW_HEIGHT;
  }

  show(from, to) {
    this.span = Math.min(Math.max(to - from, 100), this.length);
    this.from = Math.min(Math.max(from, 0), this.length - this.span);
  }

  // `place` and `distance` are fractions of the width.
  zoom(factor, place) {
    const from = this.from + place * this.span * (1 - factor);
    this.show(from, from + this.span * factor);
  }

  pan(distance) {
    this.show(this.from + distance * this.span, this.from + (distance + 1) * this.span);
  }

  boxAt(x, y, width) {
    const row = y > AXIS_HEIGHT && this.lines[Math.floor((y + this.scroll - AXIS_HEIGHT) / ROW_HEIGHT)];
    if (!(row instanceof Row)) return null;
    const pixel = this.span / width;
    const i = row.firstEndingAfter(this.from + x * pixel);
    return i < row.ends.length && row.box(i).start <= this.from + (x + 1) * pixel ? row.box(i) : null;
  }

  // `matches` says which subjects a search has found, or is null.
  draw(canvas, matches) {
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    const pen = penOf(canvas);
    const style = getComputedStyle(canvas);
    const [ink, shade, paper] = ["--faint", "--shade", "--paper"].map((name) => style.getPropertyValue(name));
    for (let i = Math.floor(this.scroll / ROW_HEIGHT); i < this.lines.length; ++i) {
      const y = AXIS_HEIGHT + i * ROW_HEIGHT - this.scroll;
      if (y > height) break;
      if (this.lines[i] instanceof Row) {
        this.drawRow(pen, this.lines[i], y, width, matches);
      } else {
        pen.fillStyle = shade;
        pen.fillRect(0, y, width, ROW_HEIGHT - 1);
        pen.fillStyle = ink;
        pen.fillText(this.lines[i], 6, y + ROW_HEIGHT / 2);
      }
    }
    pen.fillStyle = paper;
    pen.fillRect(0, 0, width, AXIS_HEIGHT);
    pen.fillStyle = ink;
    drawAxis(pen, this.from, this.span, width);
  }

  drawRow(pen, row, y, width, matches) {
    const scale = width / this.span;
    // Neighbours of one colour that are too narrow to tell apart become one rectangle.
    let run = { left: 0, right: 0, colour: null };
    const flush = () => {
      pen.fillStyle = run.colour;
      pen.fillRect(run.left, y, run.right - run.left, ROW_HEIGHT - 1);
    };
    for (let i = row.firstEndingAfter(this.from); i < row.ends.length; ) {
      const box = row.box(i);
      const left = Math.max(Math.floor((box.start - this.from) * scale), run.right);
      if (left >= width) break;
      const right = Math.max(Math.min(Math.floor((box.end - this.from) * scale), width), left + 1);
      const colour = matches && !matches[box.subject] ? DIMMED_COLOUR : this.colours[box.subject];
      const isWide = right - left > 3;
      if (isWide || colour !== run.colour || left > run.right) {
        flush();
        run = { left, colour };
      }
      run.right = right;
      if (isWide) {
        pen.fillStyle = colour;
        pen.fillRect(left, y, right - left - 1, ROW_HEIGHT - 1);
        if (right - left > 28) this.drawLabel(pen, this.subjects[box.subject], left, right, y);
        run = { left: right, right, colour: null };
      }
      i = row.firstEndingAfter(this.from + right / scale, i + 1);
    }
    flush();
  }

  drawLabel(pen, [name, kind], left, right, y) {
    const room = Math.floor((right - left - 6) / 6.6);
    let label = name;
    if (name.length > room) {
      label = kind.startsWith("header") ? lastPart(name) : name;
      if (label.length > room) label = `${label.slice(0, room - 1)}…`;
    }
    pen.fillStyle = "#1c2128";
    pen.fillText(label, left + 3, y + ROW_HEIGHT / 2, right - left - 6);
  }
}

// Lets the pointer pan and zoom `chart()`. `pick` gets the box that is clicked, or null.
function steerChart(canvas, chart, redraw, describe, pick) {
  const boxUnder = (event) => chart().boxAt(event.offsetX, event.offsetY, canvas.clientWidth);
  let dragged = 0;
  canvas.onpointerdown = (event) => {
    dragged = 0;
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (event.buttons & 1) {
      dragged += Math.abs(event.movementX);
      chart().pan(-event.movementX / canvas.clientWidth);
      redraw();
    } else {
      const box = boxUnder(event);
      canvas.title = box ? describe(box) : "";
    }
  };
  canvas.onclick = (event) => {
    if (dragged < 3) pick(boxUnder(event));
  };
  canvas.ondblclick = (event) => {
    const box = boxUnder(event) ?? { start: 0, end: Infinity };
    chart().show(box.start, box.end);
    redraw();
  };
  canvas.addEventListener(
    "wheel",
    (event) => {
      const zooms = event.ctrlKey || event.metaKey;
      if (!zooms && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
      event.preventDefault();
      if (zooms) chart().zoom(1.003 ** event.deltaY, event.offsetX / canvas.clientWidth);
      else chart().pan(event.deltaX / canvas.clientWidth);
      redraw();
    },
    { passive: false },
  );
}
