
// The controls, and the one function that redraws the page from them.

const element = (id) => document.getElementById(id);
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

function describe(run) {
  const length = `${run.length} ${run.step}${run.length === 1 ? "" : "s"}`;
  const outcomes = {
    converged: `converged after ${length}`,
    diverged: `DIVERGED after ${length}`,
    max_iter: `ran for ${length}${run.note ? ", and did not converge" : ""}`,
    early_stopping: `stopped early, after ${length}`,
    separable: "has no minimum: the data is separable",
  };
  return `${run.label}: ${outcomes[run.outcome] ?? `${run.outcome} after ${length}`}`;
}

function write(run, epoch) {
  inputs.forEach((input, c) => {
    const text = controls[c].texts[input.value];
    if (!controls[c].slider) return;
    input.parentNode.querySelector("output").textContent = text;
    input.setAttribute("aria-valuetext", text);
  });
  element("now").textContent = `${recording.step} ${epoch}`;
  time.setAttribute("aria-valuetext", element("now").textContent);
  document.body.classList.toggle("diverged", diverged(run));
  if (element("status").textContent !== describe(run)) element("status").textContent = describe(run);
  element("note").textContent = run.note;
  element("pinned").hidden = !pinned;
  element("pinned").textContent = pinned ? `Pinned. ${describe(runOf(pinned))}` : "";
  const { names, of } = run.weights;
  element("weights-title").textContent = names.length < of ? `The ${names.length} largest of ${of} weights` : "The weights";
}

function plot(id, panel) {
  element(id).parentNode.hidden = !panel;
  if (!panel) return;
  const layout = {
    margin: { l: 56, r: 8, t: 6, b: 42 }, font: { family: "system-ui, sans-serif", size: 12 },
    showlegend: panel.data.some((trace) => trace.showlegend), dragmode: false, hovermode: "closest",
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", itemclick: false, itemdoubleclick: false },
    width: element(id).clientWidth, height: element(id).clientHeight, ...panel.layout,
  };
  const data = panel.data.map((trace) => ({ showlegend: false, ...trace }));
  Plotly.react(id, data, layout, { displayModeBar: false, typesetMath: false });
}

function draw() {
  const epoch = moments[time.value];
  const shown = [[pinned, "pinned", colors[1]], [chosen(), "current", colors[0]]]
    .filter(([choice]) => choice)
    .map(([choice, role, color]) => ({ choice, role, color, run: runOf(choice), frame: runOf(choice).frame[time.value] }));
  write(shown.at(-1).run, epoch);
  plot("route", routePanel(shown));
  plot("fit", fitPanel(shown));
  plot("weights", weightsPanel(shown));
  const c = Number(by.value);
  plot("curves", c < 0 ? curvesByTime(shown, what.value, epoch) : curvesByControl(shown, what.value, epoch, c));
}

function setPlaying(on) {
  clearInterval(timer);
  play.textContent = on ? "Pause" : "Play";
  timer = on ? setInterval(advance, Math.max(80, Math.min(700, 4000 / moments.length))) : null;
}

function advance() {
  time.stepUp();
  draw();
  if (time.value === time.max) setPlaying(false);
}

play.onclick = () => {
  if (!timer && time.value === time.max) time.value = 0;
  setPlaying(!timer);
  draw();
};

pin.onclick = () => {
  pinned = pinned ? null : chosen();
  pin.textContent = pinned ? "Unpin" : "Pin";
  pin.setAttribute("aria-pressed", Boolean(pinned));
  draw();
};

time.max = moments.length - 1;
time.value = time.max;
for (const [key, { title, keys }] of Object.entries(CURVES)) {
  if (runs.every((run) => keys[0] in run.curves)) what.add(new Option(title, key));
}
by.append(new Option(recording.step, -1), ...controls.map(({ name }, c) => new Option(name, c)));
// An exact solve has no descent to watch, so its curves go across the first control.
if (controls.length && moments.at(-1) <= 1) by.value = 0;
document.addEventListener("input", draw);
document.querySelector("form").onsubmit = (event) => event.preventDefault();
draw();
new ResizeObserver(() => requestAnimationFrame(() => {
  if (element("fit").clientWidth !== element("fit").layout.width) draw();
  if (window.frameElement) window.frameElement.style.height = `${document.documentElement.offsetHeight + 4}px`;
})).observe(document.body);
