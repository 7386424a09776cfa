import { aside } from "./aside";
import { blog } from "./blog";
import { packages } from "./packages";
import { shop } from "./shop";

export const SETS = { tuning: [...shop, ...blog, ...packages], aside };
