import type { FileStat, Place } from "../ports/files";

const MAX_FILES = 40;
const MAX_CHARACTERS = 300_000;

export interface Known {
  place: Place;
  text: string;
  /** As it was when the text was last compared. */
  stat?: FileStat;
}

/** The texts of the files that one agent has lately read or written, so that it hears when something else changes one. */
export class KnownFiles {
  /** The latest message whose attachments are among them. */
  message = 0;
  private readonly files = new Map<string, Known>();

  remember(place: Place, text: string, stat?: FileStat): void {
    this.forget(place);
    if (text.length <= MAX_CHARACTERS) this.files.set(place.uri, { place, text, stat });
    for (const uri of [...this.files.keys()].slice(0, -MAX_FILES)) this.files.delete(uri);
  }

  forget({ uri }: Place): void {
    this.files.delete(uri);
  }

  list(): Known[] {
    return [...this.files.values()];
  }
}
