// Loaded into every node process and worker of a profiled command. It starts V8's own profiler,
// and at the end writes a line of JSON for each stack: its cost, and its frames from the outermost.
"use strict";
const { writeFileSync } = require("fs");
const { isMainThread, threadId } = require("worker_threads");

const [folder, metric] = JSON.parse(process.env.BENCHLAB_V8);
const session = new (require("inspector").Session)();
session.connect();

// A session in the same thread answers at once.
function ask(method, settings) {
  let answer;
  session.post(method, settings, (error, result) => (answer = result));
  return answer;
}

function lines(root, childrenOf, costOf) {
  const found = [];
  for (const pending = childrenOf(root).map((node) => [node, []]); pending.length; ) {
    const [node, callers] = pending.pop();
    const { functionName, url, lineNumber, scriptId } = node.callFrame;
    const stack = [...callers, [functionName, url, lineNumber + 1, Number(scriptId) > 0]];
    if (costOf(node) && functionName !== "(idle)") found.push(`${JSON.stringify([costOf(node), stack])}\n`);
    for (const child of childrenOf(node)) pending.push([child, stack]);
  }
  return found.join("");
}

function stop() {
  if (metric !== "time") {
    return lines(ask("HeapProfiler.stopSampling").profile.head, (node) => node.children, (node) => node.selfSize);
  }
  const { nodes } = ask("Profiler.stop").profile;
  const byId = new Map(nodes.map((node) => [node.id, node]));
  return lines(nodes[0], (node) => (node.children ?? []).map((id) => byId.get(id)), (node) => node.hitCount / 2000);
}

if (metric === "time") {
  ask("Profiler.enable");
  ask("Profiler.setSamplingInterval", { interval: 500 });
  ask("Profiler.start");
} else {
  // What outlives the young generation's collections is what makes the heap grow.
  ask("HeapProfiler.startSampling", {
    samplingInterval: 8192,
    includeObjectsCollectedByMajorGC: true,
    includeObjectsCollectedByMinorGC: metric !== "peak_memory",
  });
}
let isWritten = false;
function write() {
  if (!isWritten) writeFileSync(`${folder}/${process.pid}-${threadId}`, stop());
  isWritten = true;
}

// A service, and a test runner's worker, is ended by this signal, which would skip the exit event.
// The signal is sent again, because vitest replaces process.exit with a function that throws.
function endAsUsual() {
  write();
  if (process.listenerCount("SIGTERM") === 0) process.kill(process.pid, "SIGTERM");
}

process.once("exit", write);
if (isMainThread) process.once("SIGTERM", endAsUsual);
