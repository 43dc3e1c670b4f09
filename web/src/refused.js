// The page that a browser gets in place of a refusal's JSON.

import { offerThemes } from "./theme.js";

offerThemes();
