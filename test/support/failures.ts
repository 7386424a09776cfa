/** What to do after a test has failed, while the things that it used are still there. */
export const onFailure = new Set<(title: string) => Promise<void>>();
