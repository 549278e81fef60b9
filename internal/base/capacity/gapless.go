package capacity

// Stretch is how many gapless numbers a reference's record covers. A node that loses a race
// can then try the next batch without writing its references again, and a look-up reads no
// more batches than this.
var Stretch int64 = 256
