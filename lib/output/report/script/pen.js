// Draws the boxes of a flame graph, one after another.

import { themeColour } from "./dom.js";
import { fitted } from "./names.js";

export const ROW_HEIGHT = 20;
const BOX_HEIGHT = ROW_HEIGHT - 1;
const UNDERLINE = 3;

export class Pen {
  /** @param {CanvasRenderingContext2D} context */
  constructor(context) {
    this.context = context;
    const [text, card, dimmed, match, narrow] = ["text", "card", "dimmed", "match", "narrow"].map(themeColour);
    this.colours = { text, card, dimmed, match, narrow };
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

  /** @param {string} colour */
  fill(colour) {
    this.context.fillStyle = colour;
    this.context.fillRect(this.x, this.y, this.width, BOX_HEIGHT);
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

  /** A light ring and a dark one, so that it shows on any frame and on either kind of page. */
  ring() {
    this.outline(this.colours.card, 3);
    this.outline(this.colours.text, 2);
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
