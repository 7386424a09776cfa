import DOMPurify from "dompurify";
import hljs from "highlight.js/lib/common";

/** The only HTML that the panel ever parses, hence the sanitizer. Undefined for a language that is not known. */
export function highlight(code: string, language: string): string | undefined {
  if (!hljs.getLanguage(language)) return undefined;
  const { value } = hljs.highlight(code, { language, ignoreIllegals: true });
  return DOMPurify.sanitize(value, { ALLOWED_TAGS: ["span"], ALLOWED_ATTR: ["class"] });
}
