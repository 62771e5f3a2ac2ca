/** An anchor is a session, and the last message of it to keep. */
export function anchorOf(sessionId: string | undefined, messageId: string | undefined): string | undefined {
  return sessionId && messageId && `${sessionId} ${messageId}`;
}

/** The Agent SDK's options that fork at an anchor. */
export function forkOptions(anchor: string): { resume: string; resumeSessionAt: string; forkSession: true } {
  const [resume = "", resumeSessionAt = ""] = anchor.split(" ");
  return { resume, resumeSessionAt, forkSession: true };
}
