/** For a test of what Windows lacks, or Wine: symbolic links, permission bits, signals, `sh`. */
export function itOnPosix(title: string, body: Mocha.AsyncFunc): void {
  (process.platform === "win32" ? it.skip : it)(title, body);
}
