// The core alone, without the languages and plug-ins of the package's main file.
declare module "prismjs/components/prism-core" {
  import * as Prism from "prismjs";
  export default Prism;
}
