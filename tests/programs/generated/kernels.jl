function triad!(a, b, turns)
    for _ in 1:turns
        @inbounds @simd for i in eachindex(a)
            a[i] = a[i] * 0.5 + b[i] # adds
        end
    end
end

function divide(steps)
    total = 1.0
    for _ in 1:steps
        total = 1.0 / (total + 1.0) # divides
    end
    total
end

triad!(ones(2048), ones(2048), 200_000)
println(divide(10^8))
