// Read the recording, which recording.py describes.

const element = (id) => document.getElementById(id);
const recording = JSON.parse(element("recording").textContent);
const { runs, views, surfaces, controls, moments, colors } = recording;
const decoded = new Map();

function array(place) {
  if (!decoded.has(place)) {
    const bytes = Uint8Array.from(atob(recording.arrays[place]), (c) => c.charCodeAt(0));
    decoded.set(place, Array.from(new Float32Array(bytes.buffer)));
  }
  return decoded.get(place);
}

function rowsOf(values, count) {
  const width = values.length / count;
  return Array.from({ length: count }, (_, i) => values.slice(i * width, (i + 1) * width));
}

const framesOf = (run, place) => rowsOf(array(place), run.epochs.length);
const ends = (values) => [values[0], values.at(-1)];
const least = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const most = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const diverged = (run) => run.outcome === "diverged";
const keptEpoch = (run) => run.epochs.at(-1);

// The runs are in the order of the grid, whose last control varies fastest.
const runOf = (choice) => runs[choice.reduce((place, i, c) => place * controls[c].texts.length + i, 0)];

// Write a number to five significant digits. Only an exact zero is written as "0".
function formatted(value) {
  const size = Math.abs(value);
  if (size === 0) return "0";
  if (size >= recording.overflow) return "overflow";
  return size < 1e-3 || size >= 1e5 ? value.toExponential(4) : value.toPrecision(5);
}
