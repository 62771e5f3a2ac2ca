/** How a daemon and `runhold terminal` find each other: through files that only their user can read. */
import * as z from "zod";

/** The folder in a daemon's home. */
export const SEATS = "terminals";
/** The file in that folder which has the computer's id. */
export const COMPUTER_FILE = "computer.json";
export const ComputerFile = z.object({ targetId: z.string() });

/** The file, in a run's own folder there, with the command to run. */
export const OFFER_FILE = "offer.json";
export const TerminalOffer = z.object({
  /** The command may run for as long as a GET of this stays open. The daemon writes to it when the command must end. */
  holdUrl: z.url(),
  program: z.string(),
  args: z.array(z.string()),
  cwd: z.string(),
});
export type TerminalOffer = z.infer<typeof TerminalOffer>;
