// Trying again after a failure.

const PAUSE_STEP_MS = 1000;
const LONGEST_PAUSE_MS = 10000;

// Calls `attempt` until it succeeds, with growing pauses. `failed(error, tries)` may throw to give up.
export async function retry(attempt, failed) {
  for (let tries = 1; ; tries++) {
    try {
      return await attempt();
    } catch (error) {
      failed(error, tries);
      await new Promise((wake) => setTimeout(wake, Math.min(PAUSE_STEP_MS * tries, LONGEST_PAUSE_MS)));
    }
  }
}

// Loads what a card needs, however many tries that takes, and calls `changed` after each.
// `loaded` gets `error` when a try fails, and in the end `ready` and the fields that `attempt` returns.
export async function keepLoading(loaded, attempt, changed) {
  const fields = await retry(attempt, (error) => {
    loaded.error = error;
    changed();
  });
  Object.assign(loaded, { ready: true, error: null }, fields);
  changed();
}
