// Work for Node.js to profile: calls, garbage, a regular expression and nameless functions.

/**
 * @param {number} n
 * @returns {number}
 */
function fib(n) {
  return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

/** @type {object[]} */
const kept = [];
// The heap profile is taken at exit, and has only what can still be reached.
Object.assign(globalThis, { kept });
[1, 2, 3].forEach(() => {
  for (let i = 0; i < 100000; i++) {
    kept.push({ i, found: /a+(b|1)/.test("aaa" + i) });
  }
});
process.exitCode = [33, 34].map((n) => fib(n) + kept.length).length - 2;
