#pragma once

#include "runtime/parallel/program_piece.hpp"

namespace pelemay::nif {

// The piece's result, copied into the caller's memory. It may pause, and bails out on a value that
// would not share what it does on one thread.
Cell adopt_result(Machine& caller, ProgramPiece& piece, Parcel& captures);

}  // namespace pelemay::nif
