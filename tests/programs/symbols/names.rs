// A trait's method, whose symbol has dots or not, as the scheme of mangling has it.
trait Work {
    fn run(&self, sum: f64) -> f64;
}

struct Grid;

impl Work for Grid {
    #[inline(never)]
    fn run(&self, sum: f64) -> f64 {
        sum + 1.0
    }
}

fn main() {
    let sum = (0..1000).fold(0.0, |sum, _| Grid.run(sum));
    std::process::exit((sum < 0.0) as i32);
}
