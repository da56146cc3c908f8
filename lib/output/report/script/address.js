// The view, which is kept in the address so that reload, Back and a sent link all work. Controls
// change the address, and the page is drawn from that alone.

export class Address {
  constructor() {
    this.parameters = new URLSearchParams(location.hash.slice(1));
    this.onChange = () => {};
    addEventListener("hashchange", () => {
      this.parameters = new URLSearchParams(location.hash.slice(1));
      this.onChange();
    });
  }

  /** @param {string} key */
  get(key) {
    return this.parameters.get(key) ?? "";
  }

  /** @param {string} key */
  all(key) {
    return this.parameters.getAll(key);
  }

  /**
   * Changes the view, in a step that Back undoes. An empty value removes its key.
   * @param {Record<string, string | string[]>} changes
   */
  go(changes) {
    this.change(changes, "pushState");
  }

  /**
   * Changes the view as part of the last step.
   * @param {Record<string, string | string[]>} changes
   */
  amend(changes) {
    this.change(changes, "replaceState");
  }

  /**
   * Follows a text as it is typed. Back undoes all of it in one step.
   * @param {string} key
   * @param {string} text
   * @param {Record<string, string>} others what else changes with it
   */
  type(key, text, others = {}) {
    this[this.get(key) === "" ? "go" : "amend"]({ [key]: text, ...others });
  }

  /**
   * @param {Record<string, string | string[]>} changes
   * @param {"pushState" | "replaceState"} method
   */
  change(changes, method) {
    const before = this.parameters.toString();
    for (const [key, values] of Object.entries(changes)) {
      this.parameters.delete(key);
      if (values !== "") [values].flat().forEach((value) => this.parameters.append(key, value));
    }
    this.parameters.sort();
    if (this.parameters.toString() === before) return;
    try {
      history[method](null, "", `#${this.parameters}`);
    } catch {
      // A mail program's preview may have no history. The page works without.
    }
    this.onChange();
  }
}
