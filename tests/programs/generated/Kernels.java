public class Kernels {
    static double divide(int steps) {
        double sum = 1.5;
        for (int i = 0; i < steps; i++)
            sum = 1.5 / (sum + 1.5);
        return sum;
    }

    public static void main(String[] arguments) {
        double last = 0;
        for (int i = 0; i < 300; i++)
            last = divide(200_000);
        System.out.println(ProcessHandle.current().pid() + " " + last);
    }
}
