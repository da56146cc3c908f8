"use strict";

// Zoom and search for the frames that inferno drew. Each is a <g> with a <title>, a <rect> whose
// fg:x and fg:w give its place by weight, and a <text>.

const UNITS = {
  ns: [1000, ["ns", "us", "ms", "s"]],
  bytes: [1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]],
  events: [1000, ["", "k", "M", "G", "T", "P", "E"]],
};

function readable(amount, unit) {
  const [step, names] = UNITS[unit];
  let index = 0;
  for (; amount >= step && index + 1 < names.length; index++) amount /= step;
  return (index && amount < 1000 ? amount.toPrecision(3) : Math.round(amount)) + names[index];
}

function readFrame(group) {
  const [title, rect, text] = group.children;
  const cut = title.textContent.lastIndexOf(" (");
  const number = (name) => Number(rect.getAttribute(name));
  const change = /; ([^;]*)\)$/.exec(title.textContent.slice(cut));
  return {
    group, rect, text,
    name: title.textContent.slice(0, cut),
    change: change && change[1],
    x: number("fg:x"), width: number("fg:w"), y: number("y"),
  };
}

// A regular expression, or the plain text if it is not one.
function matcher(query) {
  try {
    const pattern = new RegExp(query, query === query.toLowerCase() ? "i" : "");
    return (name) => pattern.test(name) || name.includes(query);
  } catch {
    return (name) => name.includes(query);
  }
}

function setUp(section) {
  const [svg, input, reset, matched, detail] =
    ["svg", "input", "button", "output", ".detail"].map((selector) => section.querySelector(selector));
  const frames = Array.from(svg.firstElementChild.children, readFrame).sort((a, b) => a.x - b.x || a.y - b.y);
  const byRect = new Map(frames.map((frame) => [frame.rect, frame]));
  const root = frames[0];
  const share = (width) => (100 * width / root.width).toFixed(1) + "%";
  let focus = root;

  root.text.textContent = "m";
  const letter = root.text.getComputedTextLength() || 7.2;

  function draw() {
    const pixels = svg.clientWidth;
    for (const frame of frames) {
      const start = Math.max(frame.x, focus.x);
      const end = Math.min(frame.x + frame.width, focus.x + focus.width);
      frame.group.classList.toggle("hidden", end <= start);
      frame.group.classList.toggle("caller", frame.y < focus.y);
      if (end <= start) continue;
      const [left, width] = [(start - focus.x) / focus.width, (end - start) / focus.width];
      frame.rect.setAttribute("x", 100 * left + "%");
      frame.rect.setAttribute("width", 100 * width + "%");
      const room = Math.floor((width * pixels - 6) / letter);
      const label = frame.name.length <= room ? frame.name : room < 3 ? "" : frame.name.slice(0, room - 1) + "…";
      if (label) frame.text.setAttribute("x", left * pixels + 3);
      if (label !== frame.text.textContent) frame.text.textContent = label;
    }
    section.querySelector(".note span").hidden = svg.clientHeight <= svg.parentNode.clientHeight;
    reset.disabled = focus === root;
  }

  function describe(frame) {
    const weight = readable(frame.width * svg.dataset.factor, svg.dataset.unit);
    const change = frame.change ? `, self ${frame.change} of the total` : "";
    detail.textContent = `${share(frame.width)} (${weight}${change})  ${frame.name}`;
  }

  function zoom(frame) {
    focus = frame;
    describe(frame);
    draw();
  }

  function search() {
    const isMatch = matcher(input.value);
    // Frames are in order of x, callers first, so a match inside another is not counted again.
    let [covered, end] = [0, 0];
    for (const frame of frames) {
      const matches = input.value !== "" && frame !== root && isMatch(frame.name);
      frame.group.classList.toggle("match", matches);
      if (matches && frame.x >= end) [covered, end] = [covered + frame.width, frame.x + frame.width];
    }
    svg.classList.toggle("searching", input.value !== "");
    matched.textContent = input.value === "" ? "" : `${share(covered)} matched`;
  }

  svg.addEventListener("click", (event) => zoom(byRect.get(event.target) || focus));
  svg.addEventListener("mouseover", (event) => describe(byRect.get(event.target) || focus));
  svg.addEventListener("mouseleave", () => describe(focus));
  reset.addEventListener("click", () => zoom(root));
  input.addEventListener("input", search);
  new ResizeObserver(draw).observe(svg);
  zoom(root);
}

document.querySelectorAll(".flame").forEach(setUp);
