// The controls, and the one function that redraws the page from them.

const [time, play, pin, what, by] = ["time", "play", "pin", "what", "by"].map(element);
let pinned = null;
let timer = null;

function addControl({ name, texts, slider }, c) {
  const [label, heading] = ["label", "span"].map((tag) => document.createElement(tag));
  const input = document.createElement(slider ? "input" : "select");
  if (slider) Object.assign(input, { type: "range", min: 0, max: texts.length - 1, value: (texts.length - 1) >> 1 });
  else input.append(...texts.map((text, i) => new Option(text, i)));
  input.id = label.htmlFor = `control-${c}`;
  input.setAttribute("aria-label", name);
  heading.append(`${name} `, document.createElement("output"));
  label.append(heading, input);
  element("controls").append(label);
  return input;
}

const inputs = controls.map(addControl);
const chosen = () => inputs.map((input) => Number(input.value));

const fields = [...inputs, time, what, by];

function writeSliders(run, stop) {
  inputs.forEach((input, c) => {
    if (!controls[c].slider) return;
    const text = controls[c].texts[input.value];
    input.parentNode.querySelector("output").textContent = text;
    input.setAttribute("aria-valuetext", text);
  });
  element("now").textContent = stop < moments.length ? `${run.step} ${moments[stop]}` : "fitted model";
  time.setAttribute("aria-valuetext", element("now").textContent);
  pin.textContent = pinned ? "Unpin" : "Pin";
  pin.setAttribute("aria-pressed", Boolean(pinned));
}

function draw() {
  const stop = Number(time.value);
  const shown = [[pinned, "pinned", colors[1]], [chosen(), "current", colors[0]]]
    .filter(([choice]) => choice)
    .map(([choice, role, color]) => {
      const run = runOf(choice);
      return { choice, role, color, run, stop, frame: run.frame[stop], isFitted: stop === moments.length };
    });
  writeSliders(shown.at(-1).run, stop);
  writeStatus(shown);
  writeWeights(shown);
  plot("path", pathPanel(shown));
  plot("fit", fitPanel(shown));
  const c = Number(by.value);
  plot("curves", c < 0 ? curvesByTime(shown, what.value) : curvesByControl(shown, what.value, c));
  if (!timer) remember();
}

// After Back, a browser would refill the controls without telling the script. So the page turns that
// off with autocomplete="off", and keeps its state in the browser's history itself.
// The grid is stored too, because the file may have been saved again with other controls.
const grid = JSON.stringify([controls, moments.length, runs.map((run) => Object.keys(run.curves))]);

function remember() {
  try {
    history.replaceState({ grid, pinned, values: fields.map((field) => field.value) }, "");
  } catch {
    // A notebook's frame may have no history. The page then starts from its defaults.
  }
}

function restore() {
  if (history.state?.grid !== grid) return;
  fields.forEach((field, i) => { field.value = history.state.values[i]; });
  pinned = history.state.pinned;
}

// A frame grows to hold the whole page. On a phone it stays shorter than the screen instead, since
// the controls can stay in view only if the page scrolls inside its frame.
function fitFrame() {
  if (!window.frameElement) return;
  const limit = parent.innerWidth < 640 || parent.innerHeight < 500 ? 0.85 * parent.innerHeight : Infinity;
  window.frameElement.style.height = `${Math.min(document.documentElement.offsetHeight + 4, limit)}px`;
}

function setPlaying(on) {
  clearInterval(timer);
  play.textContent = on ? "Pause" : "Play";
  timer = on ? setInterval(advance, Math.max(80, Math.min(700, 4000 / moments.length))) : null;
}

function advance() {
  time.stepUp();
  if (time.value === time.max) setPlaying(false);
  draw();
}

play.onclick = () => {
  if (!timer && time.value === time.max) time.value = 0;
  setPlaying(!timer);
  draw();
};

pin.onclick = () => {
  pinned = pinned ? null : chosen();
  draw();
};

time.max = moments.length;
time.value = time.max;
for (const [key, { title, keys }] of Object.entries(CURVES)) {
  if (runs.every((run) => keys[0] in run.curves)) what.add(new Option(title, key));
}
by.append(new Option(recording.step, -1), ...controls.map(({ name }, c) => new Option(name, c)));
// Solved runs have no descent to watch, and their gap is only rounding error. So the page opens
// with their cost, across the first control.
if (runs.every((run) => run.solved)) {
  if (controls.length) by.value = 0;
  if (what.value === "gap") what.value = "cost";
}
restore();
document.addEventListener("input", draw);
window.addEventListener("pageshow", draw);
document.querySelector("form").onsubmit = (event) => event.preventDefault();
draw();
new ResizeObserver(() => requestAnimationFrame(() => {
  if (element("fit").clientWidth !== element("fit").layout.width) draw();
  fitFrame();
})).observe(document.body);
