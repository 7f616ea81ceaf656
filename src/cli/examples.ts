export const RUN_EXAMPLE = 'brood run "Audit every route for missing auth"';
export const MAP_EXAMPLE = `brood map "List the bugs in {item}" --glob 'src/**/*.ts'`;
export const FOLLOW_UP_EXAMPLE = 'brood resume last "Now fix what you found"';
