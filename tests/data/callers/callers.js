#!/usr/bin/env node
// score() does three parts of its work for heavy() and one for light().
let total = 1;

/** @param {number} steps */
function score(steps) {
    let x = total;
    for (let i = 0; i < steps; i++) x = (Math.imul(x ^ (x >> 13), 31) + i) | 0;
    return x;
}

function heavy() {
    total = score(12000000);
}

function light() {
    total = score(4000000);
}

for (let round = 0; round < Number(process.argv[2]); round++) {
    if (round === 15) console.log("warm");
    heavy();
    light();
}
