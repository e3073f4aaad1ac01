# Compiles and runs a vector loop and a chain of divisions, then multiplies two matrices.
using LinearAlgebra

function triad!(a, b, passes)
    for _ in 1:passes
        @inbounds @simd for i in eachindex(a)
            a[i] = a[i] * 0.5 + b[i]
        end
    end
    a[1]
end

function divide(count)
    value = 1.0
    for _ in 1:count
        value = 1.0 / (value + 1.0)
    end
    value
end

matrix = fill(0.5, 1000, 1000)
println(triad!(ones(4096), ones(4096), 100_000), " ", divide(10^8), " ", (matrix * matrix)[1])
