/** What the editor's language services know. */
export interface Language {
  /** Notes a file's errors before it is changed. It never delays the edit. */
  beforeEdit(uri: string): void;
  /** Describes errors that edits have caused and that were not yet reported. With `settle` it waits for the services. */
  newErrors(options: { settle: boolean; signal: AbortSignal }): Promise<string | undefined>;
}
