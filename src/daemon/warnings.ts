/** What is wrong on this computer now. Each warning is logged when it appears, and shown on the computer's card. */
export class Warnings {
  readonly #bySubject = new Map<string, string[]>();

  constructor(
    private readonly log: (line: string) => void,
    private readonly onChange: () => void,
  ) {}

  get all(): string[] {
    return [...new Set([...this.#bySubject.values()].flat())];
  }

  /** Replaces the warnings about one subject. */
  set(subject: string, warnings: string[]): void {
    const known = this.all;
    for (const warning of warnings) if (!known.includes(warning)) this.log(warning);
    if (warnings.length > 0) this.#bySubject.set(subject, warnings);
    else this.#bySubject.delete(subject);
    this.onChange();
  }
}
