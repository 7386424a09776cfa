/** How much a model is trusted to do by itself: answer single questions, use a few tools, or use them all. */
export const PROFILES = ["guided", "compact", "full"] as const;
export type Profile = (typeof PROFILES)[number];

const FEW_PARAMETERS = 5e9;
/** In tokens. */
const SMALL_WINDOW = 16_384;

export function profileOf(
  chosen: Profile | "auto" | undefined,
  { parameters, contextWindow }: { parameters?: number; contextWindow: number },
): Profile {
  if (chosen && chosen !== "auto") return chosen;
  if (parameters && parameters < FEW_PARAMETERS) return "guided";
  return contextWindow <= SMALL_WINDOW ? "compact" : "full";
}
