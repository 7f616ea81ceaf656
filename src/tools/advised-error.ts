/** An error whose advice is to use another tool, which the agent may lack. */
export class AdvisedError extends Error {
  readonly fact: string;
  readonly tool: string;

  constructor(fact: string, { advice, tool, ...options }: { advice: string; tool: string } & ErrorOptions) {
    super(`${fact} ${advice}`, options);
    this.fact = fact;
    this.tool = tool;
  }
}
