// The names of frames: searching them, and fitting them into a box.

/**
 * The name in a query that is in double quotes, and so asks for just that function.
 * @param {string} query
 */
export function exactName(query) {
  return /^"(.+)"$/.exec(query.trim())?.[1];
}

/**
 * A query without capitals ignores case. Throws a SyntaxError for a bad regular expression.
 * @param {string} query
 * @param {{isRegex: boolean}} syntax
 */
export function searchPattern(query, { isRegex }) {
  const flags = query === query.toLowerCase() ? "i" : "";
  if (isRegex) return new RegExp(query, flags);
  // A very long name is shown without its middle, and it must still be found when pasted.
  const plain = (/** @type {string} */ text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace("…", ".*");
  const name = exactName(query);
  return name === undefined ? new RegExp(plain(query.trim()), flags) : new RegExp(`^${plain(name)}$`);
}

/**
 * A number below 2^32 that depends on the name alone.
 * @param {string} name
 */
export function nameHash(name) {
  let hash = 7;
  for (let index = 0; index < name.length; index++) hash = Math.imul(hash ^ name.charCodeAt(index), 0x01000193);
  return hash >>> 0;
}

/** After a dot, these go on with the name before them: `run.func1`, `File.<init>`, `f.isra.0`. */
const AFTER_SCOPE = /(?<=\.)(?!\d|<|func\d|gowrap\d|(?:abi0|cold|isra|part|constprop|so)\b)/;

/**
 * `name` without its arguments, those of its templates, and the type of its result.
 * @param {string} name
 */
function bareName(name) {
  let bare = name;
  for (let longer = ""; bare !== longer; ) {
    longer = bare;
    bare = bare.replace(/(?<=\w)(<[^<>]*>|\[[^[\]]*\])/g, "");
  }
  return /^(?:[\w$.]+ )?(\S*[\w>])\([^()]*\)(?: const)?(?: \(.*\))?$/.exec(bare)?.[1] ?? bare;
}

/**
 * Ever shorter forms of `name`, down to that of the method.
 * @param {string} name
 */
function shorterNames(name) {
  const bare = bareName(name);
  let parts = [bare];
  if (bare.includes("::")) parts = bare.split(/(?<=::)(?!\{)/);
  else if (!bare.includes(" ")) parts = bare.replace(/^.*\/(?=[^/]*\.\D)/, "").split(AFTER_SCOPE);
  const ends = [parts, parts.slice(-2), parts.slice(-1)].map((kept) => kept.join(""));
  return [bare, ...ends.map((end) => (end === bare ? end : `…${end}`))];
}

/** @type {Map<string, string[]>} */
const knownShorterNames = new Map();

/**
 * `name` in at most `room` letters. Its arguments go first, then its scopes, and then its end.
 * @param {string} name
 * @param {number} room
 */
export function fitted(name, room) {
  if (name.length <= room) return name;
  if (room < 4) return "";
  const forms = knownShorterNames.get(name) ?? shorterNames(name.slice(0, 5000));
  knownShorterNames.set(name, forms);
  const method = forms[forms.length - 1].replace(/^…/, "");
  return forms.find((form) => form.length <= room) ?? `${method.slice(0, room - 1)}…`;
}
