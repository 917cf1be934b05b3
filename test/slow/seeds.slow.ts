import { testSeeds } from "../faults/support.ts";

testSeeds(201, 1000);
