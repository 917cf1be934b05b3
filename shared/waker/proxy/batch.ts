let batch: (() => unknown)[] = [];

function runBatch(): void {
  const steps = batch;
  batch = [];
  for (const step of steps) step();
}

/**
 * Runs `step` once this turn of the event loop has done its reads. Under load, all the reads and then all the writes
 * take less CPU than each request's in turn. With an immediate each, Node would run its ticks between the steps.
 */
export function afterReads(step: () => unknown): void {
  if (batch.push(step) === 1) setImmediate(runBatch);
}
