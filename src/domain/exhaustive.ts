/**
 * Ends a `switch` that must name every case: the compiler refuses the call while one is missing. At run time a case
 * that only a newer release knows is passed over.
 */
export function ignoreUnknown(_value: never): undefined {
  return undefined;
}
