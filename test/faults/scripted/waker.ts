export const WAKER = [];
