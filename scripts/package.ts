import { main } from "./project";
import { packageExtension } from "./vsix";

main(packageExtension);
