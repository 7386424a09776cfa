export interface Shell {
  /** For the prompt, such as "bash 5.2" or "Windows PowerShell 5.1". */
  describe(): Promise<string>;
}
