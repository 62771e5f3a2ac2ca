import pTimeout from "p-timeout";

const ANSWER_WITHIN_SECONDS = 20;

/**
 * Posts a notification, and gives the answer without its body. `AbortSignal.timeout` would leave its timer running
 * after the answer, and an object is billed for as long as it has a timer.
 */
export async function deliver(url: string, request: Pick<RequestInit, "headers" | "body">): Promise<Response> {
  const over = new AbortController();
  const answer = fetch(url, { ...request, method: "POST", redirect: "manual", signal: over.signal });
  try {
    return await pTimeout(answer, {
      milliseconds: ANSWER_WITHIN_SECONDS * 1000,
      message: `no answer came within ${ANSWER_WITHIN_SECONDS} s`,
    });
  } finally {
    over.abort();
  }
}
