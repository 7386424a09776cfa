/** A place in a text. Both count from 0. */
export interface Position {
  line: number;
  character: number;
}

/** Something that a language service has to say about a line of a file. */
export interface Finding {
  uri: string;
  line: number;
  /** Without it, the line itself is what was found. */
  text?: string;
}

export type Lookup =
  | { operation: "definition" | "references" | "hover"; uri: string; position: Position }
  | { operation: "outline"; uri: string }
  | { operation: "symbols"; uri?: string; query: string }
  | { operation: "problems"; uri?: string };

export interface RenamedFile {
  uri: string;
  /** The text that the service worked on, with "\n" for line ends. */
  text: string;
  edits: { start: Position; end: Position; text: string }[];
}

/** The URIs of the files that may use these names of an edited file, the likeliest first. */
export type UsersOf = (names: string[]) => Promise<string[]>;

/** What the editor's language services know. */
export interface Language {
  look(lookup: Lookup): Promise<Finding[]>;
  /** Where a file declares symbols of this name. */
  declarations(uri: string, name: string): Promise<Position[]>;
  /** Makes files known to their service, which without a project file sees only those that are open. */
  load(uris: string[]): Promise<void>;
  rename(uri: string, position: Position, newName: string): Promise<RenamedFile[]>;
  /** Notes that a chat has changed a file whose text was `before`. It does no work yet. */
  edited(chatId: string, uri: string, before: string, usersOf: UsersOf): void;
  /** Errors that a chat's edits have caused and that were not yet reported. Only `settle` waits for the services. */
  newErrors(chatId: string, options: { settle: boolean; signal: AbortSignal }): Promise<Finding[]>;
}
