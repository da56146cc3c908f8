// Profiles the Node.js thread that loads it, for pscat-run. All files are beside this one:
//
//   interval               the microseconds between samples
//   PID-THREAD.running     is there until that thread has written
//   PID-THREAD.cpuprofile  its profile
//   stop                   asks for the profiles now
"use strict";

const fs = require("fs");
const { Session } = require("inspector");
const { Worker, isMainThread, threadId } = require("worker_threads");

/** How the inspector calls `save`. It interrupts a thread to do so, even one that never yields. */
const SAVE = "process[Symbol.for('pscat-run')]";
const PATIENCE_MS = 5000;

const session = new Session();
/** @type {Set<string>} The inspector's sessions with this process's workers. */
const workers = new Set();

/** @param {number} thread @param {string} extension */
const file = (thread, extension) => `${__dirname}/${process.pid}-${thread}.${extension}`;

/** Writes this thread's profile, if it is `thread`. @param {number} thread */
function save(thread) {
    if (thread !== threadId || !fs.existsSync(file(thread, "running"))) return;
    session.post("Profiler.stop", (error, result) => {
        if (error) return;
        fs.writeFileSync(file(thread, "part"), JSON.stringify(result.profile));
        fs.renameSync(file(thread, "part"), file(thread, "cpuprofile"));
        fs.unlinkSync(file(thread, "running"));
    });
    if (isMainThread) {
        runningThreads().forEach(saveWorker);
        process.off("SIGINT", onInterrupt);
    }
}

function runningThreads() {
    const names = fs.readdirSync(__dirname).map((name) => /^(\d+)-(\d+)\.running$/.exec(name));
    return names.flatMap((it) => (it && Number(it[1]) === process.pid ? [Number(it[2])] : []));
}

/** Has a worker write its profile, and waits for that. @param {number} thread */
function saveWorker(thread) {
    const params = { expression: `${SAVE}?.(${thread})` };
    const message = JSON.stringify({ id: 1, method: "Runtime.evaluate", params });
    for (const sessionId of workers) {
        session.post("NodeWorker.sendMessageToWorker", { sessionId, message });
    }
    const deadline = Date.now() + PATIENCE_MS;
    while (fs.existsSync(file(thread, "running")) && Date.now() < deadline) {
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
    }
}

/** Saves, and then lets the signal do what it would have done. */
function onInterrupt() {
    save(threadId);
    if (process.listenerCount("SIGINT") === 0) process.kill(process.pid, "SIGINT");
}

/** Runs in a thread of its own, since the main one may be too busy for timers. */
function awaitStop() {
    const { stop, expression } = require("worker_threads").workerData;
    let isAsked = false;
    setInterval(() => {
        if (isAsked || !require("fs").existsSync(stop)) return;
        isAsked = true;
        const main = new (require("inspector").Session)();
        main.connectToMainThread();
        main.post("Runtime.evaluate", { expression }, () => main.disconnect());
    }, 100);
}

function watchProcess() {
    const workerData = { stop: `${__dirname}/stop`, expression: `${SAVE}(0)` };
    const apart = { env: {}, execArgv: [], stdout: true, stderr: true };
    new Worker(`(${awaitStop})()`, { ...apart, eval: true, workerData }).unref();
    process.prependOnceListener("SIGINT", onInterrupt);

    // A worker that is terminated, or outlived by the main thread, gets no exit event.
    session.on("NodeWorker.attachedToWorker", ({ params }) => workers.add(params.sessionId));
    session.on("NodeWorker.detachedFromWorker", ({ params }) => workers.delete(params.sessionId));
    session.post("NodeWorker.enable", { waitForDebuggerOnStart: false });
    const terminate = Worker.prototype.terminate;
    Worker.prototype.terminate = function (...args) {
        saveWorker(this.threadId);
        return terminate.apply(this, args);
    };
}

if (!fs.existsSync(`${__dirname}/stop`)) {
    session.connect();
    if (isMainThread) watchProcess();
    Object.defineProperty(process, Symbol.for("pscat-run"), { value: save });
    process.on("exit", () => save(threadId));
    fs.writeFileSync(file(threadId, "running"), "");
    const interval = Number(fs.readFileSync(`${__dirname}/interval`, "utf8"));
    session.post("Profiler.enable");
    session.post("Profiler.setSamplingInterval", { interval });
    session.post("Profiler.start");
}
