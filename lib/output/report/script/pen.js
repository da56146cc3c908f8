// Draws the boxes of a flame graph, one after another.

import { themeColour } from "./dom.js";

export const ROW_HEIGHT = 20;
const BOX_HEIGHT = ROW_HEIGHT - 1;
const UNDERLINE = 3;

export class Pen {
  /** @param {CanvasRenderingContext2D} context */
  constructor(context) {
    this.context = context;
    const [text, dimmed, match, narrow] = ["text", "dimmed", "match", "narrow"].map(themeColour);
    this.colours = { text, dimmed, match, narrow };
    context.font = `12px ${themeColour("mono")}`;
    context.textBaseline = "middle";
    this.letter = context.measureText("m").width;
    this.x = 0;
    this.y = 0;
    this.width = 0;
  }

  /**
   * Goes to the next box, which leaves a gap before its neighbours.
   * @param {number} x
   * @param {number} y
   * @param {number} width
   */
  moveTo(x, y, width) {
    this.x = x;
    this.y = y;
    this.width = Math.max(width - 1, 1);
  }

  /**
   * Fills `share` of the box, from the left.
   * @param {string} colour
   * @param {number} share
   */
  fill(colour, share) {
    this.context.fillStyle = colour;
    this.context.fillRect(this.x, this.y, Math.max(share * this.width, 1), BOX_HEIGHT);
  }

  /** @param {{colour: string, share: number}[]} stripes */
  underline(stripes) {
    let { x } = this;
    for (const { colour, share } of stripes) {
      this.context.fillStyle = colour;
      this.context.fillRect(x, this.y + BOX_HEIGHT - UNDERLINE, share * this.width, UNDERLINE);
      x += share * this.width;
    }
  }

  /**
   * @param {string} name
   * @param {string} colour
   * @param {{isGone?: boolean}} look
   */
  write(name, colour, { isGone }) {
    const label = fitted(name, Math.floor((this.width - 6) / this.letter));
    if (!label) return;
    const [x, y] = [this.x + 3, this.y + BOX_HEIGHT / 2];
    this.context.fillStyle = colour;
    this.context.fillText(label, x, y, this.width - 4);
    if (isGone) this.context.fillRect(x, Math.floor(y), label.length * this.letter, 1);
  }

  /**
   * @param {string} colour
   * @param {number} line its thickness
   */
  outline(colour, line) {
    const { context, x, y, width } = this;
    context.strokeStyle = colour;
    context.lineWidth = line;
    context.strokeRect(x + line / 2, y + line / 2, width - line, BOX_HEIGHT - line);
  }
}

/**
 * `name` in at most `room` letters. Its outer namespaces go first, and then its end.
 * @param {string} name
 * @param {number} room
 */
function fitted(name, room) {
  if (name.length <= room) return name;
  if (room < 4) return "";
  const bare = name.replace(/^(\w+::)+(?=\w+::)/, "…");
  return bare.length <= room ? bare : `${bare.slice(0, room - 1)}…`;
}
