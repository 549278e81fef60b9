// Orders work that takes time.

const refreshInterval = 10_000;

/**
 * Returns a function that calls load, then show with its result or fail with its
 * error. Only the latest call is heard, so a slow reply never hides a newer one.
 */
export function latest(load, show, fail) {
  let calls = 0;
  return async (...args) => {
    const mine = ++calls;
    try {
      const result = await load(...args);
      if (mine === calls) show(result);
    } catch (error) {
      if (mine === calls) fail(error);
    }
  };
}

/** Returns a function that calls task once typing has paused. Its cancel drops a call that waits. */
export function debounce(task) {
  let timer;
  const cancel = () => clearTimeout(timer);
  return Object.assign(() => {
    cancel();
    timer = setTimeout(task, 250);
  }, { cancel });
}

/** Repeats task while the tab is in view, one run at a time, until signal aborts. */
export async function repeat(task, signal) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, refreshInterval));
    if (signal.aborted) return;
    if (!document.hidden) await task();
  }
}
